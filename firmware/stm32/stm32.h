/* What differs between the STM32 families. A board defines its family, BOARD_USART and
 * BOARD_FLASH_KB. Each runs on the internal clock that it starts with. */
#ifndef STM32_H
#define STM32_H

#include "cw_board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define BIT(number) (UINT32_C(1) << (number))

#if defined(BOARD_F4)
#define CLOCK_HZ 16000000
#define RCC_PORTS REGISTER(0x40023830)
#define RCC_APB1 REGISTER(0x40023840)
#define RCC_APB2 REGISTER(0x40023844)
#define GPIOA 0x40020000
#define USART1 0x40011000
enum { PORT_A_CLOCK = 0, USART1_CLOCK = 4, ADC_CLOCK = 8, USART_FUNCTION = 7, USART1_IRQ = 37 };
#elif defined(BOARD_F1)
#define CLOCK_HZ 8000000
#define RCC_PORTS REGISTER(0x40021018)
#define RCC_APB1 REGISTER(0x4002101C)
#define RCC_APB2 REGISTER(0x40021018)
#define GPIOA 0x40010800
#define USART1 0x40013800
enum { PORT_A_CLOCK = 2, USART1_CLOCK = 14, ADC_CLOCK = 9, USART1_IRQ = 37 };
#elif defined(BOARD_F0)
#define CLOCK_HZ 8000000
#define RCC_PORTS REGISTER(0x40021014)
#define RCC_APB1 REGISTER(0x4002101C)
#define RCC_APB2 REGISTER(0x40021018)
#define GPIOA 0x48000000
#define USART1 0x40013800
enum { PORT_A_CLOCK = 17, USART1_CLOCK = 14, ADC_CLOCK = 9, USART_FUNCTION = 1, USART1_IRQ = 27 };
#elif defined(BOARD_G0)
#define CLOCK_HZ 16000000
#define RCC_PORTS REGISTER(0x40021034)
#define RCC_APB1 REGISTER(0x4002103C)
#define RCC_APB2 REGISTER(0x40021040)
#define GPIOA 0x50000000
#define USART1 0x40013800
enum { PORT_A_CLOCK = 0, USART1_CLOCK = 14, ADC_CLOCK = 20, USART_FUNCTION = 1, USART1_IRQ = 27 };
#else
#error "Define BOARD_F0, BOARD_F1, BOARD_F4 or BOARD_G0."
#endif

/* The Cortex-M0 families have the newer USART and ADC, and no cycle counter. */
#if defined(BOARD_F0) || defined(BOARD_G0)
#define NEWER_PERIPHERALS
#define ADC_IRQ 12
#endif

/* The handlers have CMSIS's names, so that its start-up code finds them too. */
#if BOARD_USART == 1
#define USART_HANDLER USART1_IRQHandler
#else
#define USART_HANDLER USART2_IRQHandler
#endif
#define USART_IRQ (USART1_IRQ + BOARD_USART - 1)

void USART_HANDLER(void);
void SysTick_Handler(void);
void ADC1_COMP_IRQHandler(void);
void NMI_Handler(void);

/* Set by their interrupts, and cleared by cw_board_read(). */
extern volatile bool timer_is_due, level_was_passed;

static inline void enable_interrupt(unsigned number) {
    REGISTER(0xE000E100 + 4 * (number / 32)) = BIT(number % 32);
}

static inline void start_clock(volatile uint32_t *enables, int bit) {
    *enables |= BIT(bit);
    (void)*enables; /* A peripheral answers only a few cycles after its clock starts. */
}

/* The low nibble of pin 0 to 7, or of pin 8 to 15 in the word after. */
static inline void set_nibble(uint32_t address, unsigned pin, uint32_t value) {
    volatile uint32_t *word = &REGISTER(address + 4 * (pin / 8));
    *word = (*word & ~(0xFu << 4 * (pin % 8))) | value << 4 * (pin % 8);
}

static inline void set_pair(uint32_t address, unsigned pin, uint32_t value) {
    REGISTER(address) = (REGISTER(address) & ~(3u << 2 * pin)) | value << 2 * pin;
}

#endif
