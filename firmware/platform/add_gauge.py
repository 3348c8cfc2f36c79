"""A PlatformIO pre-script that adds the gauge's C library to the build, generating it first if a gauge is named."""

import json
import subprocess
import sys
from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
project = Path(env.subst("$PROJECT_DIR"))
library = project / env.GetProjectOption("custom_library", ".")

if gauge := env.GetProjectOption("custom_gauge", ""):
    command = [sys.executable, "-m", "cellwright", "generate", str(project / gauge), "-o", str(library), "--force"]
    if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        sys.exit(status)

env.Append(CPPPATH=[str(library / "src"), str(library / "firmware" / "app"), str(project / "firmware" / "app")])
env.ProcessFlags(env.GetProjectOption("custom_defines", ""))

if (settings := library / "firmware" / "tflm.json").exists():
    if (tflm := json.loads(settings.read_text()).get(env.subst("$PIOENV"))) is None:
        sys.exit("error: no TFLite Micro is known for this board. Generate the project again with --tflm DIR.")
    env.Append(
        CPPDEFINES=["TF_LITE_STATIC_MEMORY"],
        CCFLAGS=tflm["flags"],
        CXXFLAGS=["-std=c++17", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics"],
        LINKFLAGS=tflm["flags"],
        LIBS=[env.File(tflm["archive"]), "m"],
    )
    env.Append(CXXFLAGS=[part for folder in tflm["includes"] for part in ("-isystem", folder)])
env.BuildSources("$BUILD_DIR/gauge", str(library / "src"))
