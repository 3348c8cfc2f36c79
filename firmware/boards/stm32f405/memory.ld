/* STM32F405RG. Live mode keeps sectors 6 and 7 of the flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
INCLUDE firmware/stm32/sections.ld
