"""What the Helm chart renders."""

import subprocess

import yaml
from harness import ROOT

CHART = ROOT / "docker/helm/clickodds"
REQUIRED = {"image": "clickodds:test", "tokenSecret": "tokens"}


def helm(*arguments, values, status=0):
    """Gives the output, or the errors if it is meant to fail."""
    command = ["helm", *map(str, arguments), "--values", "-"]
    done = subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def render(**values):
    """The objects of the release `ctr`, by their kind and name."""
    objects = yaml.safe_load_all(helm("template", "ctr", CHART, values=REQUIRED | values))
    return {(one["kind"], one["metadata"]["name"]): one for one in objects if one}
