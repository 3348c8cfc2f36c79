/* STM32F103C8. Live mode keeps the last 4 kB of the flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 60K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 20K
}
INCLUDE firmware/stm32/sections.ld
