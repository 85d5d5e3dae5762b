"""Loads a package.py over a stand-in for the few calls of Spack that it makes, and prints what it declares.
Usage: spack_recipe.py PACKAGE_PY [VARIANT]..., which are those that are on"""
import runpy
import sys
from types import SimpleNamespace

ENABLED = sys.argv[2:]
VARIANTS = []


def check_condition(when):
    assert when is None or when[1:] in VARIANTS, when
    return when is None or when[1:] in ENABLED


class Spec(dict):
    satisfies = staticmethod(check_condition)


class AutotoolsPackage:
    spec = Spec()
    module = SimpleNamespace(python_platlib="/platlib")

    def with_or_without(self, name):
        return [f"--with-{name}" if check_condition(f"+{name}") else f"--without-{name}"]


def depends_on(spec, when=None, type=None):
    if check_condition(when):
        print("needs", spec)
        AutotoolsPackage.spec[spec.partition("@")[0]] = SimpleNamespace(
            mpicc="/mpi/mpicc", command=SimpleNamespace(path="/python/python3"))


def variant(name, default, description):
    VARIANTS.append(name)
    print("variant", name)


def constrain(spec, when=None, msg=None):
    check_condition(when)


sys.modules["spack.package"] = SimpleNamespace(
    conflicts=constrain, depends_on=depends_on, extends=constrain, requires=constrain, variant=variant,
    license=lambda name: None, version=lambda name, url, sha256: print("version", name, url, sha256))
sys.modules["spack_repo.builtin.build_systems.autotools"] = SimpleNamespace(AutotoolsPackage=AutotoolsPackage)
for argument in runpy.run_path(sys.argv[1])["LitlNg"]().configure_args():
    print("argument", argument)
