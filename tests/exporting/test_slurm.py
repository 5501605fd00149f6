"""A real Slurm on loopback. gpu1 and gpu2 are up, gpu10 never answers, and cpu1 has no GPU."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.engines import wait_for
from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, ECHO, free_port, run, serving, verdicts
from tests.smoke.folders import make_folder, make_lock
from tests.standins.driver import build_libraries

pytestmark = pytest.mark.slow

CONFIG = """\
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=gpu1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:2
NodeName=gpu2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:a100:1
NodeName=gpu10 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]} Gres=gpu:1 State=DOWN
NodeName=cpu1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[4]} State=DOWN
PartitionName=main Nodes=cpu1,gpu1 Default=YES
PartitionName=gpu Nodes=gpu1,gpu2,gpu10
"""
GRES = """\
NodeName=gpu1 Name=gpu File={folder}/nvidia[0-1]
NodeName=gpu2 Name=gpu Type=a100 File={folder}/nvidia0
"""

# These servers listen on the address of the host's name.
AS_LOCALHOST = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def slurm(with_driver):
    if not shutil.which("slurmctld"):
        pytest.skip("Slurm is not installed")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        ports = [free_port() for _ in range(5)]
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, ports=ports))
        (folder / "gres.conf").write_text(GRES.format(folder=folder))
        for index in range(2):
            (folder / f"nvidia{index}").symlink_to("/dev/null")
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))

        run("mungekey", "--create", "--keyfile", folder / "key")
        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
        munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge", *files]
        stack.enter_context(serving(folder / "munged.log", *munged))
        wait_for((folder / "munge").exists, "munged")
        stack.enter_context(serving(folder / "slurmctld.log", *AS_LOCALHOST, "slurmctld", "-D"))
        for node, before in {"gpu1": with_driver, "gpu2": []}.items():  # gpu2 has lost its driver
            stack.enter_context(
                serving(folder / f"{node}.log", *before, *AS_LOCALHOST, "slurmd", "-DN", node)
            )
        wait_for(lambda: run("sinfo", "-hN", "-pgpu", "-o%T").split().count("idle") == 2, "the nodes")
        stack.callback(subprocess.run, ["scancel", f"--user={os.getuid()}"])
        yield


def wait_for_jobs():
    """But for those on the node that is down."""
    wait_for(lambda: set(run("squeue", "-h", "-o%n.").split()) <= {"gpu10."}, "the jobs")


@pytest.fixture
def project(tmp_path):
    (tmp_path / AWKWARD_FOLDER).mkdir()
    return tmp_path / AWKWARD_FOLDER


@pytest.fixture
def install(tmp_path):
    return make_folder(tmp_path / "env", [build_libraries(tmp_path / "lib")], make_lock()).prefix


def test_a_sif_on_every_gpu_node(envbuilder, slurm, hpc, plain_image, project):
    shutil.copytree(hpc, project / hpc.name, copy_function=os.link)
    assert envbuilder("export", "slurm", "--image", plain_image, cwd=project).returncode == 0
    run("envbuilder-hpc/smoke", cwd=project)
    wait_for_jobs()
    result = envbuilder("smoke", "--collect", "--json", cwd=project)
    lost = "pass" if Path("/dev/nvidiactl").exists() else "blocked"
    assert verdicts(result) == {"gpu1": "pass", "gpu2": lost, "gpu10": "no-answer"}
    assert result.returncode == 3
    assert "while the node was down" in envbuilder("smoke", "--collect", cwd=project).stdout


def test_a_folder_install_on_chosen_nodes(envbuilder, slurm, install, project):
    assert envbuilder("export", "slurm", "--prefix", install, "--gpus", 2, cwd=project).returncode == 0
    run("envbuilder-hpc/smoke", "-w", "gpu[1-3]", "--", "--time=5", cwd=project, status=3)
    wait_for_jobs()
    one, two, three = json.loads(envbuilder("smoke", "--collect", "--json", cwd=project).stdout)["nodes"]
    assert one["verdict"] == "pass" and one["stages"][-1]["status"] == "pass"
    assert "not available" in two["findings"][0]["evidence"][-1]  # it has one GPU
    assert three["findings"][0]["evidence"] == ["Slurm lists no node gpu3."]

    run("envbuilder-hpc/smoke", "-p", "main", cwd=project)
    wait_for_jobs()
    result = envbuilder("smoke", "--collect", "--json", cwd=project)
    assert (result.returncode, verdicts(result)) == (0, {"gpu1": "pass"})


def test_a_job_gets_its_gpus_and_its_arguments(envbuilder, slurm, install, tmp_path):
    out = f"{AWKWARD_FOLDER}\n#SBATCH --gres=gpu:9"
    assert envbuilder("export", "slurm", "--prefix", install, "--gpus", 2, "--out", out).returncode == 0
    script = f"import os; print(os.environ['CUDA_VISIBLE_DEVICES']); {ECHO[-1]}"
    run("sbatch", "--output=out", f"{out}/job.sbatch", "python", "-c", script, *AWKWARD, cwd=tmp_path)
    wait_for_jobs()
    devices, arguments = (tmp_path / "out").read_text().splitlines()
    assert (devices, json.loads(arguments)) == ("0,1", AWKWARD)
    assert not list(tmp_path.rglob("pwned"))


def test_an_all_reduce_across_two_nodes_on_the_cpu(envbuilder, slurm, install, project):
    assert envbuilder("export", "slurm", "--prefix", install, "--cpu", cwd=project).returncode == 0
    run("sbatch", "--wait", "-pgpu", "envbuilder-hpc/all-reduce.sbatch", cwd=project)
    result = envbuilder("smoke", "--collect", "--cpu", "--json", cwd=project)
    assert (result.returncode, verdicts(result)) == (0, {"gpu1": "cpu-only", "gpu2": "cpu-only"})
    for node in json.loads(result.stdout)["nodes"]:
        assert node["stages"][-1]["summary"].startswith("the sum over 2 nodes is exact")
