/* In a generated library, this file gives each function the gauge's name as a prefix. */
