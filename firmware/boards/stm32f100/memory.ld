/* STM32F100RB. Live mode keeps the last 4 kB of the flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 124K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 8K
}
INCLUDE firmware/stm32/sections.ld
