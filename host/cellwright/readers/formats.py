"""The table formats that Cellwright knows. Each is a declaration: what marks it, its columns, its units and its sign.

Names are written as `key_of` leaves them, without their unit. For a quantity, the first name that the table has wins.
"""

from dataclasses import dataclass, field

from cellwright_models.logs.options import Sign


@dataclass(frozen=True)
class Format:
    name: str
    marks: tuple[str, ...]
    """A table is of this format if it has all the names in one of these."""
    columns: dict[str, str]
    units: dict[str, str] = field(default_factory=dict)
    """For headers that state none. Others are then taken to be s, V, A, degC and Ah."""
    positive: Sign | None = "charge"
    cells: str = ""
    """A pattern for the names of cell voltages, with a group for the cell's number."""
    nested: bool = False
    """Rows of samples are indented under rows that sum up cycles and steps."""


MONTH_TO_SECOND = "mddhhmmss"
"""A unit of time: a date and time run together as one number, with no year."""

PLAIN = Format(
    "a plain table",
    (),
    {
        "time": "testtime totaltime elapsedtime elapsed runtime uptime time timestamp datetime dateandtime unixtime "
        "epoch millis micros seconds ms steptime date t",
        "voltage": "voltage packvoltage batteryvoltage totalvoltage terminalvoltage cellvoltage busvoltage volts volt "
        "vbat vbatt ubat vpack vcell potential v u",
        "current": "current packcurrent batterycurrent totalcurrent cellcurrent amps ibat ibatt ipack i",
        "temperature": "celltemperature batterytemperature surfacetemperature temperature celltemp batterytemp temp "
        "tbat tcell temperature1 temp1 t1 t",
        "ambient_temperature": "ambienttemperature ambienttemp chambertemperature chambertemp ambient tamb",
        "direction": "direction state status mode steptype",
        "date": "date",
        "lowest_cell": "lowestcellvoltage mincellvoltage cellvoltagemin cellmin mincell vmin minvoltage",
        "highest_cell": "highestcellvoltage maxcellvoltage cellvoltagemax cellmax maxcell vmax maxvoltage",
        "spread": "cellvoltagespread voltagespread cellspread spread voltagedifference voltagediff celldelta deltav",
        "lowest_temperature": "lowesttemperature mintemperature mintemp tempmin",
        "highest_temperature": "highesttemperature maxtemperature maxtemp tempmax",
        "speed": "speed vehiclespeed",
        "odometer": "odometer mileage",
        "reported_soc": "reportedsoc bmssoc",
        "charging": "charging",
        "balancing": "balancing",
        "monitor_count": "monitorcount",
    },
    positive=None,
    cells=r"(?:cellvoltage|voltagecell|cellv|vcell|cell|voltage|v|u)(\d+)(?:voltage)?",
)

FORMATS = (
    Format(
        "Arbin",
        ("testtime datapoint",),
        {
            "time": "testtime",
            "voltage": "voltage",
            "current": "current",
            "temperature": "temperature auxtemperature1 auxtemperature temperature1",
            "cycle": "cycleindex",
            "step": "stepindex",
            "charge_capacity": "chargecapacity",
            "discharge_capacity": "dischargecapacity",
            "date": "datetime",
        },
    ),
    Format(
        "Neware",
        ("datapoint cumulativetime", "datapoint totaltime", "datapoint steptype", "recordnumber", "recordindex"),
        {
            "time": "totaltime cumulativetime date absolutetime realtime",
            "voltage": "voltage vol",
            "current": "current cur",
            "temperature": "t1 temperature auxt1",
            "cycle": "cycleindex cycle",
            "step": "stepindex step",
            "step_capacity": "capacity",
            "direction": "steptype status state",
            "date": "date absolutetime realtime",
        },
        nested=True,
    ),
    Format(
        "Maccor",
        ("rec es", "rec md", "rec amphr"),
        {
            "time": "testtime test",
            "voltage": "voltage volts",
            "current": "current amps",
            "temperature": "temp1 logtemp001 temperature",
            "cycle": "cyc cyclec cycle",
            "step": "step",
            "step_capacity": "cap amphr capacity",
            "direction": "md state",
            "date": "dpttime",
        },
        units={"time": "?"},
    ),
    Format(
        "BioLogic",
        ("time ecell", "time ewe"),
        {
            "time": "time",
            "voltage": "ecell ewe",
            "current": "i",
            "temperature": "temperature",
            "cycle": "cyclenumber",
            "step": "ns",
            "net_capacity": "qqo",
        },
    ),
    Format(
        "Digatron",
        ("progtime",),
        {
            "time": "progtime",
            "voltage": "voltage",
            "current": "current",
            "temperature": "temperature logtemp001",
            "cycle": "cycle",
            "step": "step",
            "net_capacity": "capacity ahaccu",
            "date": "timestamp",
        },
    ),
    Format(
        "BaSyTec",
        ("dataset command", "dataset tstep"),
        {
            "time": "time",
            "voltage": "u",
            "current": "i",
            "temperature": "t1",
            "cycle": "cyccount",
            "step": "line",
            "net_capacity": "ah",
        },
    ),
    Format(
        "Novonix",
        ("runtime potential",),
        {
            "time": "runtime",
            "voltage": "potential",
            "current": "current",
            "temperature": "temperature",
            "cycle": "cyclenumber",
            "step": "stepnumber",
            "net_capacity": "capacity",
            "date": "dateandtime",
        },
    ),
    Format(
        "Panasonic-style",
        ("time ah batterytemp",),
        {
            "time": "time",
            "voltage": "voltage",
            "current": "current",
            "temperature": "batterytemp",
            "ambient_temperature": "chambertemp",
            "net_capacity": "ah",
            "date": "timestamp",
        },
    ),
    Format(
        "one of NASA's records",
        ("voltagemeasured currentmeasured",),
        {
            "time": "time",
            "voltage": "voltagemeasured",
            "current": "currentmeasured",
            "temperature": "temperaturemeasured",
        },
    ),
    Format(
        "SCUT vehicle telemetry",
        ("hvvoltage hvcurrent",),
        {
            "time": "time",
            "voltage": "hvvoltage",
            "current": "hvcurrent",
            "lowest_cell": "bcellminvoltage",
            "highest_cell": "bcellmaxvoltage",
            "lowest_temperature": "bcellmintemp",
            "highest_temperature": "bcellmaxtemp",
            "speed": "vhcspeed",
            "odometer": "vhctotalmile",
            "reported_soc": "bcellsoc",
            "charging": "chargingsignal",
        },
        units={"time": MONTH_TO_SECOND},
        positive="discharge",
    ),
    Format(
        "BatICM vehicle telemetry",
        ("tboxtime bmsbatterycurrent",),
        {
            "time": "tboxtime",
            "voltage": "bmsbatteryvoltage",
            "current": "bmsbatterycurrent",
            "lowest_cell": "bmscellvoltagemin",
            "highest_cell": "bmscellvoltagemax",
            "lowest_temperature": "bmsprobetempmin",
            "highest_temperature": "bmsprobetempmax",
            "speed": "vehspeed",
            "odometer": "vehodo",
            "reported_soc": "vehbmspacksoc",
            "charging": "bmschargestatus",
        },
        positive="discharge",
        cells=r"v(\d+)",
    ),
    Format(
        "Battery Data Format",
        ("testtime/s voltage/v current/a", "testtime/second voltage/volt current/ampere"),
        {
            **PLAIN.columns,
            "temperature": "surfacetemperaturet1 temperaturet1 " + PLAIN.columns["temperature"],
            "unix_time": "unixtime",
            "cycle": "cyclecount",
            "step": "stepcount stepindex",
            "net_capacity": "netcapacity",
            "charge_capacity": "chargingcapacity",
            "discharge_capacity": "dischargingcapacity",
        },
        cells=PLAIN.cells,
    ),
)
