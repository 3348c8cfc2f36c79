/* A board's memory.ld defines FLASH and RAM, and includes this. */
ENTRY(reset_handler)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(8) { data_start = .; *(.data .data.*) data_end = .; } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > RAM
    end = bss_end; /* TFLite Micro's logging links the C library's heap. */
    ASSERT(stack_top - bss_end >= 1536, "less than 1.5 kB of RAM is left for the stack")
}
