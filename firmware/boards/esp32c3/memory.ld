/* Both buses reach the same SRAM, so code takes its first 128 kB and data the next. */
MEMORY {
    CODE (rx) : ORIGIN = 0x40380000, LENGTH = 128K
    DATA (rw) : ORIGIN = 0x3FCA0000, LENGTH = 128K
}

ENTRY(reset_handler)
stack_top = ORIGIN(DATA) + LENGTH(DATA);

SECTIONS {
    .text : { *(.text .text.*) . = ALIGN(4); } > CODE
    .data : { *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.*) . = ALIGN(4); } > DATA
    .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.sbss .sbss.* .bss .bss.* COMMON) bss_end = .; } > DATA
    ASSERT(stack_top - bss_end >= 4K, "less than 4 kB of RAM is left for the stack")
}
