"""The generated headers of the runtime's parts that belong to no estimator, and the Python that each is made from."""

from cellwright_codegen import dbc, protocol, self_test
from cellwright_codegen.declarations import Declarations
from cellwright_models import gauge
from cellwright_models.fixed import input_scaling, varints
from cellwright_models.gauge import estimator, saved_state
from cellwright_models.in_c import CEnum
from cellwright_models.logs import samples
from cellwright_models.trees import complete, table

SHARED = (
    Declarations(
        "core",
        "CW_",
        (gauge.__name__, estimator.__name__, samples.__name__, saved_state.__name__, varints.__name__),
        enums=(CEnum(saved_state.Error, "cw_error", "CW_ERROR_"),),
    ),
    Declarations("scaling", "CW_SCALING_", (input_scaling.__name__,), tables=(input_scaling.InputScaling,)),
    Declarations("trees", "CW_TREES_", (table.__name__,), tables=(table.Trees,)),
    Declarations("boosted", "CW_BOOSTED_", (complete.__name__,), tables=(complete.CompleteTrees,)),
    Declarations(
        "protocol",
        "CW_PROTOCOL_",
        (protocol.__name__,),
        enums=(
            CEnum(protocol.Message, None, "CW_MESSAGE_"),
            CEnum(protocol.SessionError, None, "CW_PROTOCOL_"),
            CEnum(protocol.ReportFlag, "cw_report_flag", "CW_REPORT_"),
        ),
    ),
    Declarations("self_test", "CW_SELF_TEST_", (self_test.__name__,), (CEnum(self_test.Call, None, "CW_SELF_TEST_"),)),
    Declarations("can", "CW_CAN_", (dbc.__name__,)),
    Declarations(
        "inverter",
        "CW_INVERTER_",
        enums=(
            CEnum(dbc.Alarm, "cw_inverter_alarm", "CW_ALARM_"),
            CEnum(dbc.Request, "cw_inverter_request", "CW_REQUEST_"),
            CEnum(dbc.Enable, None, "CW_INVERTER_"),
        ),
    ),
)
