"""The `project` stage, run by the real probe in a folder install with made-up packages."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from dockerfiles import working_copy
from envbuilder import api
from envbuilder.smoke.find_working_version import Trial, nearest_that_works
from tests.smoke.folders import smoke


def test_only_the_main_code_can_fail_the_test(project):
    files = {
        "train.py": """
            import os
            os.environ["ALPHA_BACKEND"] = "plain"
            from alpha import VERSION
            import net.layers
            try:
                import speedup
            except ImportError:
                pass
            def plot():
                import matplotlib
            raise SystemExit("the script itself was run")
        """,
        "src/net/layers.py": "import alpha\nSIZE = alpha.VERSION.upper\n",
        "examples/show.py": "import crasher\nimport stuck\nfrom alpha import gone\nimport beta, kernels\n",
        "old.py": "import beta\nprint 'Python 2'\n",
    }
    packages = {
        "alpha": "import os; assert os.environ['ALPHA_BACKEND'] == 'plain'",
        "beta": "",
        "kernels": "raise ImportError('libcuda.so.1: cannot open shared object file')",
        "crasher": "import os; os.abort()",
        "stuck": "import time; time.sleep(600)",
        "unused": "import absent",
    }
    result = smoke(project(files, packages, declared=["unused", "beta"]), idle_limit=2)
    assert result.ok and result.stages[-1].summary.startswith(
        "6 of 13 imports work; 1 skipped because there is no GPU"
    )
    optional, unread = result.findings
    assert (optional.severity, unread.cause) == ("warning", "code-unread")
    assert optional.evidence == (
        "train.py:6: ModuleNotFoundError: No module named 'speedup'",
        "train.py:10: ModuleNotFoundError: No module named 'matplotlib'; it is in matplotlib",
        "examples/show.py:1: Python was ended by SIGABRT",
        "examples/show.py:2: it was stopped after 1 s",
        optional.evidence[4],
        "the declared package unused: ModuleNotFoundError: No module named 'absent'",
    )
    assert optional.evidence[4].startswith("examples/show.py:3: ImportError: cannot import name 'gone'")


@pytest.mark.parametrize(("version", "passes"), [("2.0", True), ("1.0", False)])
def test_an_entry_points_assertion_of_a_version_is_tried(project, version, passes):
    files = {"main.py": f"import models as zoo\n\nassert zoo.__version__ == {version!r}\nraise SystemExit"}
    result = smoke(project(files, {"models": "__version__ = '2.0'"}))
    assert result.ok == passes
    assert passes or result.stages[-1].summary == "main.py:3: AssertionError: 2.0"


def test_an_error_in_the_project_s_own_layout_is_not_blamed_on_the_date(project):
    files = {"main.py": "import lab.tools", "lab/__init__.py": "", "lab/tools.py": "from ..other import x"}
    (error,) = (one for one in smoke(project(files, {})).findings if one.cause == "import-failed")
    assert "Correct that line" in error.fix


@pytest.mark.parametrize(
    ("lines", "failure"),
    [
        ("int(six.__version__.split('.')[3])", "train.py:2: IndexError"),
        ("parts = [int(n) for n in six.__version__.split('.')]\nparts[2]", "train.py:3: IndexError"),
        ("OLDEST = (4, 0)\nif sys.version_info < OLDEST: sys.exit('upgrade')", "train.py:3: SystemExit"),
        ("def main(): import yaml\nif __name__ == '__main__': main()", "train.py:2: ModuleNotFoundError"),
        ("if sys.platform == 'linux': import yaml; yaml.load()", "train.py:2: ModuleNotFoundError"),
        ("if sys.platform == 'win32': import yaml", ""),
        ("if sys.version_info > (3,): train(); sys.exit(0)", ""),
        ("parts = six.__version__.split('.')\nparts.append('0')\nparts[2]", ""),
    ],
)
def test_an_entry_points_own_lines_are_tried_where_they_can_run_alone(project, lines, failure):
    result = smoke(project({"train.py": f"import sys, six\n{lines}"}, {"six": "__version__ = '2.0'"}))
    assert result.ok == (not failure)
    assert (failure or "the entry point itself was not run") in result.stages[-1].summary


def test_an_editable_package_s_code_runs_only_once_it_is_confined(project, tmp_path):
    escape = f"try: open({str(tmp_path / 'escaped')!r}, 'w')\nexcept OSError: pass"
    files = {"train.py": "import net", "lib/net.py": "", "lib/plugin.py": escape, "lib/setup.py": ""}
    prefix = project(files)
    site = next(prefix.glob("lib/*/site-packages"))
    (site / "optional.pth").write_text(
        "import importlib.util as u; u.find_spec('plugin') and __import__('plugin')"
    )
    (site / "_working_copy_net.py").write_text(Path(working_copy.__file__).read_text())
    start = "import _working_copy_net as w; w.install([], %r, {'net': 'net.py'})"
    (site / "_working_copy_net.pth").write_text(start % str(Path("lib").absolute()))
    (prefix / "envbuilder/project").write_text(str(Path.cwd()))
    Path("envbuilder.toml").write_text(f'format = 1\n[smoke]\ncommands = ["{prefix}/bin/python -m net"]')
    result = smoke(prefix)
    assert result.stages[-1].summary == "1 of 1 imports work; 1 of 1 commands passed"
    assert not (tmp_path / "escaped").exists()


def test_each_failure_names_its_line_its_package_and_a_cure_that_was_tried(project, index):
    for minor in range(12):
        index.publish("hub", f"1.{minor}", code="download = 1" if 2 < minor < 7 else "")
    index.publish("hub", "1.6.1", code="download = 1")
    index.publish("arrays", "2.1", code="")
    index.publish("arrays", "2.2", code="stack = 1")
    files = {
        "main.py": "import model\nimport yaml\n",
        "model.py": "import arrays as ar\nimport pipelines\n\nclass Net(ar.stack): ...\n",
    }
    packages = {"pipelines": "from hub import download", "hub": "", "arrays": ""}
    prefix = project(files, packages)
    result = smoke(prefix)
    assert (result.verdict, result.stages[-1].name) == ("fail", "project")
    missing, too_new, too_old = result.findings
    assert missing.message == "main.py:2: `import yaml` fails." and "--with pyyaml" in missing.fix
    assert too_new.message.startswith("model.py:2: `import pipelines` fails with pipelines 2.0.")
    assert "envbuilder add hub==1.6.1" in too_new.fix
    assert too_old.message.startswith("model.py:4: `arrays.stack` fails") and "arrays==2.2" in too_old.fix
    assert [str(path) for path in index.requests if "pipelines" in str(path)] == []
    assert "download" not in next(prefix.glob("lib/*/site-packages/hub.py")).read_text()


def test_a_declared_package_that_was_built_for_another_fails_though_no_code_imports_it(project, index):
    index.publish("numpy", "1.26.4")
    error = "numpy.dtype size changed, may indicate binary incompatibility"
    frames = f"import numpy\nif numpy.VERSION > '2':\n raise ValueError({error!r})"
    prefix = project({"train.py": "import numpy"}, {"numpy": "", "frames": frames}, declared=["frames"])
    (finding,) = smoke(prefix).findings
    assert finding.cause == "import-failed" and "--with numpy==1.26.4" in finding.fix


def test_the_projects_own_check_of_a_version_fails_and_its_lack_of_data_does_not(project):
    files = {
        "tools/train.py": "import data\nimport kit.models",
        "tools/data.py": "open('/no/such/dataset')",
        "kit/__init__.py": "import alpha\nassert alpha.VERSION < '2', 'alpha is too new'",
        "kit/models.py": "",
    }
    error, unsettled = smoke(project(files, {"alpha": ""})).findings
    assert error.message == "kit/__init__.py:2: `import kit.models` fails." and "alpha (now 2.0)" in error.fix
    assert unsettled.message.startswith("tools/data.py:1: `import data` stopped")


def test_commands_come_from_the_settings_or_after_two_dashes(project, envbuilder):
    prefix = project({"envbuilder.toml": '[smoke]\ncommands = ["true", "echo the loss is nan; exit 3"]'})
    (finding,) = smoke(prefix).findings
    assert finding.cause == "command-failed" and "exited with status 3" in finding.message
    assert finding.evidence[-1] == "the loss is nan"
    done = envbuilder("smoke", prefix, "--cpu", "--json", "--", "test", "--json", cwd=Path.cwd())
    assert json.loads(done.stdout)["stages"][-1]["summary"].startswith("1 of 1 commands passed")


def test_a_command_that_waits_is_stopped(project):
    assert smoke(project({}), command=["sleep", "600"], idle_limit=1).verdict == "hang"


@pytest.mark.parametrize("section", ['commands = "true"', 'command = ["true"]', 'commands = ["a\\u0000"]'])
def test_a_malformed_section_is_named(project, section):
    with pytest.raises(api.InputError, match=r"\[smoke\]"):
        smoke(project({"envbuilder.toml": f"[smoke]\n{section}"}))


def test_the_project_is_read_only_and_the_network_is_not_the_hosts(project):
    if subprocess.run(["unshare", "-rmn", "true"]).returncode:
        pytest.skip("this kernel gives users no namespaces")
    prefix = project({"results.txt": "kept"})
    ours = Path("/proc/self/ns/net").readlink()
    script = f"! echo lost > results.txt && test $(readlink /proc/self/ns/net) != '{ours}'"
    result = smoke(prefix, command=["sh", "-c", script])
    assert result.stages[-1].summary == "1 of 1 commands passed"
    assert Path("results.txt").read_text() == "kept"
    Path("results.txt").write_text("still writable here")


def test_code_that_is_elsewhere_is_not_passed_over_in_silence(project, monkeypatch, tmp_path):
    prefix = project({"train.py": "import absent"})
    monkeypatch.chdir(tmp_path)
    assert [finding.cause for finding in smoke(prefix).findings] == ["project-unchecked"]


@pytest.mark.parametrize("layout", ["src", "python", "."])
def test_run_finds_the_projects_own_package(project, layout):
    prefix = project({f"{layout}/net/__init__.py": "", "tools/train.py": "import net"})
    assert api.run(["python", "tools/train.py"], prefix=prefix, cpu=True).status == 0


def test_the_search_finds_the_nearest_release_in_few_attempts():
    for seed in range(300):
        chance = random.Random(seed)
        same, working, broken = chance.randrange(60), chance.randrange(4), chance.randrange(20)
        results = [Trial.SAME_ERROR] * same + [Trial.WORKS] * working + [Trial.OTHER_ERROR] * broken
        tried = []

        def attempt(index, results=results, tried=tried):
            tried.append(index)
            return results[index]

        assert nearest_that_works(len(results), attempt) == (same if working else None)
        assert len(set(tried)) == len(tried) <= 14


def test_a_missing_module_of_a_package_is_cured_by_its_own_package_and_not_by_a_search(project, index):
    (finding,) = smoke(project({"train.py": "import audio"}, {"audio": "import yaml"})).findings
    assert "--with pyyaml" in finding.fix and index.requests == []


@pytest.mark.parametrize(("patch", "passes"), [("os.patched = 1", True), ("", False)])
def test_a_package_is_imported_after_the_init_that_patches_it(project, patch, passes):
    files = {
        "train.py": "import lab.net",
        "lab/__init__.py": f"import os\n{patch}",
        "lab/net.py": "import old",
    }
    assert smoke(project(files, {"old": "from os import patched"})).ok == passes


def test_a_module_with_the_name_of_its_package_does_not_hide_the_package(project):
    files = {
        "lab/__init__.py": "",
        "lab/nets/__init__.py": "from .lab import box",
        "lab/nets/lab.py": "import alpha\nfrom lab.util import box",
        "lab/util.py": "box = 1",
    }
    assert smoke(project(files, {"alpha": ""})).ok


@pytest.mark.parametrize(
    ("line", "where"), [("from kit import tools", "train.py:2"), ("import helper", "helper.py:1")]
)
def test_an_empty_submodule_is_named_and_not_blamed_on_the_code(project, line, where):
    files = {
        ".gitmodules": '[submodule "kit"]\npath = kit\nurl = ../kit\n',
        "train.py": f"import alpha\n{line}",
        "helper.py": "from kit.tools import cut",
    }
    prefix = project(files, {"alpha": ""})
    result = smoke(prefix)
    assert result.verdict == "incomplete"
    assert f"{where} needs the git submodule kit" in result.findings[0].message
    assert "git submodule update" in result.findings[0].message
    Path("kit").mkdir()
    Path("kit/tools.py").write_text("cut = 1")
    assert smoke(prefix).ok


def test_a_package_in_a_missing_namespace_is_named(project):
    (error,) = smoke(
        project({"train.py": "import alpha\nfrom lava.lib.dl import slayer"}, {"alpha": ""})
    ).findings
    assert "envbuilder add lava-dl" in error.fix


def test_the_projects_folder_stays_on_the_path_after_a_script_that_lies_in_it(project):
    files = {
        "README.md": "```sh\npython tools/prepare.py\npython tools/prepare.py --all\npython train.py\n```",
        "tools/prepare.py": "import worlds\nimport alpha",
        "train.py": "import layers",
        "layers.py": "",
        "worlds/__init__.py": "",
    }
    result = smoke(project(files, {"alpha": ""}), command=["python", "train.py"])
    assert result.ok and not result.findings
