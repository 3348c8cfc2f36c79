"""Builds a board's firmware with the GCC that its board.ini names."""

import shutil
import sys

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
cross = env.GetProjectOption("custom_cross")
flags = env.GetProjectOption("custom_flags").split()
linker_script = env.GetProjectOption("custom_linker_script", "")

if shutil.which(f"{cross}gcc") is None:
    sys.exit(f"error: {cross}gcc is not on PATH. `cellwright doctor` says what to install.")

tools = {
    "CC": "gcc",
    "CXX": "g++",
    "AS": "as",
    "AR": "ar",
    "RANLIB": "ranlib",
    "OBJCOPY": "objcopy",
    "SIZETOOL": "size",
}
env.Replace(PROGNAME="firmware", PROGSUFFIX=".elf", **{key: cross + tool for key, tool in tools.items()})
env.Append(CCFLAGS=[*flags, "-ffunction-sections", "-fdata-sections"], LINKFLAGS=flags)
if linker_script:
    env.Replace(LDSCRIPT_PATH=f"$PROJECT_DIR/{linker_script}")
    env.Append(LINKFLAGS=["-Wl,--gc-sections"])

image = env.BuildProgram()
if linker_script:
    env.Depends(image, "$LDSCRIPT_PATH")
    make_image = env.GetProjectOption("custom_make_image", '$OBJCOPY -O binary "$SOURCE" "$TARGET"')
    steps = [env.VerboseAction(make_image, "Making $TARGET"), '$SIZETOOL "$SOURCE"']
    image = env.Command("$BUILD_DIR/firmware.bin", image, steps)
    AlwaysBuild(env.Alias("upload", image, "$UPLOADCMD"))
Default(image)
