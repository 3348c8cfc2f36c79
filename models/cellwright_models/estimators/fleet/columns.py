"""The columns of a row of features: their order, their meanings, and their names in scores."""

import enum


class Feature(enum.IntEnum):
    """The columns of a row of features. Stored gauges name them by these numbers."""

    VOLTAGE = 0
    """The pack's voltage, in microvolts."""
    CURRENT = 1
    """The current, in milliamps."""
    HIGHEST_CELL = 2
    """The highest cell's voltage, in microvolts."""
    LOWEST_CELL = 3
    """The lowest cell's voltage, in microvolts."""
    SPREAD = 4
    """The highest cell minus the lowest, in microvolts."""
    TEMPERATURE = 5
    """The temperature, in thousandths of a degree Celsius."""
    SPEED = 6
    """The speed, in metres an hour."""
    QUICK_LAG = 7
    """The current through a lag of 30 s, in milliamps."""
    MIDDLE_LAG = 8
    """The current through a lag of 200 s, in milliamps."""
    SLOW_LAG = 9
    """The current through a lag of 1500 s, in milliamps."""
    OCV = 10
    """A cell's open-circuit voltage (OCV) averaged over 400 s, in microvolts."""
    OCV_NOW = 11
    """This frame's OCV minus that average, in microvolts."""
    OCV_QUICK = 12
    """The OCV averaged over 60 s minus that average, in microvolts."""
    OCV_SLOW = 13
    """The OCV averaged over 2400 s minus that average, in microvolts."""
    CHARGE_BEHIND = 14
    """The charge since the middle of the 400 s average, in microamp-hours."""
    CHARGE_BEHIND_SLOW = 15
    """The charge since the middle of the 2400 s average, in microamp-hours."""
    LOAD = 16
    """The current's magnitude averaged over 400 s, in milliamps."""
    EXCESS = 17
    """The pack's voltage for one cell minus the middle of its cells', averaged over 400 s, in microvolts."""
    TRIP_TIME = 18
    """The time since the trip began, in seconds."""
    PARKED_TIME = 19
    """The time parked before the trip, in seconds."""
    TRIP_CHARGE = 20
    """The charge since the trip began, in microamp-hours."""
    CHARGE_SINCE_FULL = 21
    """The charge since the pack was last full, in microamp-hours. It is at most 0."""
    TIME_SINCE_CHARGING = 22
    """The time since the last charge, in seconds."""
    OCV_AFTER_CHARGING = 23
    """The OCV at the end of the last charge, in microvolts."""
    DISTANCE_SINCE_CHARGING = 24
    """The distance since the last charge, in metres."""


_LABELS = {
    Feature.VOLTAGE: "voltage",
    Feature.CURRENT: "current",
    Feature.HIGHEST_CELL: "highest cell",
    Feature.LOWEST_CELL: "lowest cell",
    Feature.SPREAD: "spread",
    Feature.TEMPERATURE: "temperature",
    Feature.SPEED: "speed",
    Feature.QUICK_LAG: "current over 30 s",
    Feature.MIDDLE_LAG: "current over 200 s",
    Feature.SLOW_LAG: "current over 1500 s",
    Feature.OCV: "rested voltage",
    Feature.OCV_NOW: "rested now",
    Feature.OCV_QUICK: "rested over 60 s",
    Feature.OCV_SLOW: "rested over 2400 s",
    Feature.CHARGE_BEHIND: "charge over 400 s",
    Feature.CHARGE_BEHIND_SLOW: "charge over 2400 s",
    Feature.LOAD: "load",
    Feature.EXCESS: "pack less cells",
    Feature.TRIP_TIME: "trip time",
    Feature.PARKED_TIME: "parked time",
    Feature.TRIP_CHARGE: "trip charge",
    Feature.CHARGE_SINCE_FULL: "charge below full",
    Feature.TIME_SINCE_CHARGING: "time since charging",
    Feature.OCV_AFTER_CHARGING: "rested after charging",
    Feature.DISTANCE_SINCE_CHARGING: "distance since charging",
}
NAMES = tuple(_LABELS[feature] for feature in Feature)
"""Stored scores use these as keys, so they do not change."""
GROUPS = {
    "instantaneous": NAMES[: Feature.QUICK_LAG],
    "dynamic": NAMES[Feature.QUICK_LAG : Feature.TRIP_TIME],
    "time-varying": NAMES[Feature.TRIP_TIME : Feature.DISTANCE_SINCE_CHARGING],
    "mileage": NAMES[Feature.DISTANCE_SINCE_CHARGING :],
}
