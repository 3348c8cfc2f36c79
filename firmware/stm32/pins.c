/* Live mode's analog pins: PA0, PA1 and PA4, against a supply of 3.3 V.
 *
 * With the newer ADC, TIM3 converts PA0 ten times a second while the core sleeps, and the analog
 * watchdog wakes it when that leaves a window. A wait that never ends is left to the watchdog
 * timer. */
#include "stm32.h"

#ifdef CW_LIVE
#define FULL_SCALE 4095
#define UV_PER_16_COUNTS 12891

static const uint8_t channels[CW_BOARD_PINS] = {0, 1, 4};

static void pause(void) {
    for (volatile int i = 0; i < CLOCK_HZ / 100000; ++i) {
    }
}

#ifdef NEWER_PERIPHERALS
#define ADC(offset) REGISTER(0x40012400 + (offset))
#define TIM3(offset) REGISTER(0x40000400 + (offset))
enum {
    ISR = 0,
    IER = 4,
    CR = 8,
    CFGR1 = 0xC,
    CFGR2 = 0x10,
    SMPR = 0x14,
    TR = 0x20,
    CHSELR = 0x28,
    DR = 0x40
};
enum {
    ADRDY = 1 << 0,
    EOC = 1 << 2,
    AWD = 1 << 7,
    CCRDY = 1 << 13,
    ADEN = 1 << 0,
    ADSTART = 1 << 2,
    ADSTP = 1 << 4
};
enum { ON_TIM3_RISING = 3 << 6 | 1 << 10, OVRMOD = 1 << 12, AWDEN = 1 << 23 };
enum {
    TIM_CR1 = 0,
    TIM_CR2 = 4,
    TIM_PSC = 0x28,
    TIM_ARR = 0x2C,
    TIM3_CLOCK = 1,
    TRIGGER_ON_UPDATE = 2 << 4
};
#define ADCAL BIT(31)
#ifdef BOARD_G0
#define REGULATOR BIT(28)
#else
#define REGULATOR 0u
#endif

void ADC1_COMP_IRQHandler(void) {
    ADC(IER) = 0;
    ADC(ISR) = AWD;
    level_was_passed = true;
}

static void start_adc(void) {
    ADC(CFGR2) = BIT(30); /* Half the bus's clock. */
    ADC(CR) = REGULATOR;
    pause();
    ADC(CR) = REGULATOR | ADCAL;
    while (ADC(CR) & ADCAL) {
    }
    pause();
    ADC(SMPR) = 7; /* The longest sampling time. */
    ADC(CR) = REGULATOR | ADEN;
    while (!(ADC(ISR) & ADRDY)) {
    }
    start_clock(&RCC_APB1, TIM3_CLOCK);
    TIM3(TIM_PSC) = CLOCK_HZ / 1000 - 1;
    TIM3(TIM_ARR) = 99;
    TIM3(TIM_CR2) = TRIGGER_ON_UPDATE;
    TIM3(TIM_CR1) = 1;
    enable_interrupt(ADC_IRQ);
}

/* The ADC takes new settings only while it is stopped. */
static void choose(unsigned channel, uint32_t settings) {
    ADC(IER) = 0;
    if (ADC(CR) & ADSTART) {
        ADC(CR) = REGULATOR | ADSTP;
        while (ADC(CR) & ADSTP) {
        }
    }
    ADC(CFGR1) = OVRMOD | settings;
    ADC(ISR) = EOC | AWD | (REGULATOR ? CCRDY : 0);
    ADC(CHSELR) = BIT(channel);
    /* A G0 takes a few of the ADC's cycles over this, and Renode's never says so. */
    for (int tries = 0; REGULATOR && tries < 100 && !(ADC(ISR) & CCRDY); ++tries) {
    }
}

static int32_t convert(unsigned channel) {
    choose(channel, 0);
    ADC(CR) = REGULATOR | ADSTART;
    while (!(ADC(ISR) & EOC)) {
    }
    return (int32_t)ADC(DR);
}

static void watch(int32_t low, int32_t high) {
    choose(channels[0], ON_TIM3_RISING | AWDEN);
    ADC(TR) =
        (uint32_t)(high < FULL_SCALE ? high : FULL_SCALE) << 16 | (uint32_t)(low > 0 ? low : 0);
    ADC(IER) = AWD;
    ADC(CR) = REGULATOR | ADSTART;
}
#else
enum {
    SR = 0,
    CR2 = 8,
    SMPR2 = 0x10,
    SQR1 = 0x2C,
    SQR3 = 0x34,
    DR = 0x4C,
    EOC = 1 << 1,
    ADON = 1 << 0
};
#ifdef BOARD_F1
#define ADC(offset) REGISTER(0x40012400 + (offset))
enum { ON_SOFTWARE = 7 << 17 | 1 << 20, SWSTART = 1 << 22, CAL = 1 << 2 };
#else
#define ADC(offset) REGISTER(0x40012000 + (offset))
enum { ON_SOFTWARE = 0, SWSTART = 1 << 30, CAL = 0 };
#endif

static void start_adc(void) {
    ADC(SMPR2) = 0x7FFF; /* The longest sampling time. */
    ADC(SQR1) = 0;
    ADC(CR2) = ON_SOFTWARE | ADON;
    pause();
    ADC(CR2) = ON_SOFTWARE | ADON | CAL;
    while (ADC(CR2) & CAL) {
    }
}

static int32_t convert(unsigned channel) {
    ADC(SQR3) = channel;
    ADC(CR2) = ON_SOFTWARE | ADON | SWSTART;
    while (!(ADC(SR) & EOC)) {
    }
    return (int32_t)(ADC(DR) & FULL_SCALE);
}

static void watch(int32_t low, int32_t high) {
    (void)low;
    (void)high;
}
#endif

void cw_board_read_pins(int32_t pins_uV[CW_BOARD_PINS], int32_t window_uV) {
    /* A board with its own front end never comes here, and keeps these pins. */
    static bool started;
    if (!started) {
        for (int i = 0; i < CW_BOARD_PINS; ++i) {
#ifdef BOARD_F1
            set_nibble(GPIOA, channels[i], 0);
#else
            set_pair(GPIOA, channels[i], 3);
#endif
        }
        start_clock(&RCC_APB2, ADC_CLOCK);
        start_adc();
        started = true;
    }
    int32_t counts = 0;
    for (int i = CW_BOARD_PINS - 1; i >= 0; --i) {
        counts = convert(channels[i]);
        pins_uV[i] =
            counts > 0 && counts < FULL_SCALE ? counts * UV_PER_16_COUNTS / 16 : CW_MISSING;
    }
    const int32_t window = 16 * window_uV / UV_PER_16_COUNTS;
    watch(counts - window, counts + window);
}
#endif
