/* The vector table, and what runs before main(). Boards built with CMSIS have their own. */
#include "stm32.h"

#include <string.h>

#define CORE_VECTORS 15

extern uint8_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];

int main(void);
void reset_handler(void);

static void halt(void) {
    for (;;) {
        __asm__ volatile("wfi");
    }
}

void reset_handler(void) {
#ifdef __ARM_FP
    /* Only a build against a hard-float TFLite Micro needs the FPU. CPACR switches it on. */
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    main();
    halt();
}

/* Every other fault escalates to HardFault while it is disabled. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[CORE_VECTORS + USART_IRQ + 1])(void);
} vectors = {
    stack_top,
    {
        reset_handler,
#if defined(CW_LIVE) && defined(BOARD_G0)
        NMI_Handler,
#else
        halt,
#endif
        halt,
#ifdef CW_LIVE
        [CORE_VECTORS - 1] = SysTick_Handler,
#ifdef ADC_IRQ
        [CORE_VECTORS + ADC_IRQ] = ADC1_COMP_IRQHandler,
#endif
#endif
        [CORE_VECTORS + USART_IRQ] = USART_HANDLER,
    },
};
