"""JupyterLab, set up for the course. `gpuplan lab` and a hub both start it with `OPTIONS`.

server       what the server does: the progress page, the terminal's path, and saving sliders
validation   what the Validate button says
warm_up      compiles the simulator before any lesson needs it
settings/    JupyterLab's defaults, which a student's own settings override
extensions/  what the browser does: written answers, prices, changed pages and narrow windows
"""

from pathlib import Path

_HERE = Path(__file__).parent
OPTIONS = [
    "--ServerApp.jpserver_extensions=gpuplan.lab.server=True",
    f"--LabApp.app_settings_dir={_HERE / 'settings'}",
    f"--LabApp.extra_labextensions_path={_HERE / 'extensions'}",
]
