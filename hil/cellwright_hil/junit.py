"""A verdict as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement, tostring

from cellwright_hil.verdict import Verdict

SUITE = "cellwright"


def junit_xml(log: str, board: str, outcome: Verdict | Exception) -> bytes:
    """One test case. A replay that could not finish is an error."""
    broken = isinstance(outcome, Exception)
    messages = [str(outcome)] if isinstance(outcome, Exception) else outcome.failures
    counts = {"tests": "1", "failures": str(int(bool(messages) and not broken)), "errors": str(int(broken))}
    suite = Element("testsuite", counts, name=SUITE)
    case = SubElement(suite, "testcase", classname=_text(f"replay.{board}"), name=_text(log))
    if isinstance(outcome, Verdict):
        case.set("time", f"{outcome.samples / outcome.samples_per_second:.3f}")
        if outcome.caveat:
            SubElement(case, "system-out").text = outcome.caveat
    if messages:
        found = SubElement(case, "error" if broken else "failure", message=_text(messages[0]))
        found.text = "\n".join(map(_text, messages))
    return tostring(suite, "utf-8") + b"\n"


def _text(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(each if each.isprintable() else "?" for each in text)
