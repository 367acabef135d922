"""Runs a file under pytest, with the options and the TAP output of a GLib test program.

Other options go to pytest.
"""

import argparse
import os
import sys

import pytest


def suite_of(item):
    return "cuda" if item.get_closest_marker("cuda") else "cpu"


def path_of(item):
    """test_blur[cpu] is /blur/cpu. A GPU test's path ends in /cuda."""
    path = "/" + item.name.removeprefix("test_").replace("[", "/").replace("]", "")
    path = path.replace("#", "%23")  # TAP would take the rest for a directive
    return path.removesuffix("/cuda") + "/cuda" if suite_of(item) == "cuda" else path


class Tap:
    def __init__(self, options, stream):
        self.options = options
        self.stream = stream
        self.paths = {}
        self.number = 0
        self.verdict = None

    def is_chosen(self, item):
        paths = tuple(f"{path}/" for path in self.options.paths or [""])
        in_suite = self.options.suite in (None, suite_of(item))
        return in_suite and f"{path_of(item)}/".startswith(paths)

    def pytest_collectreport(self, report):
        if report.failed:
            print(report.longreprtext, file=sys.stderr)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items[:] = filter(self.is_chosen, items)
        self.paths = {item.nodeid: path_of(item) for item in items}
        lines = self.paths.values() if self.options.list else [f"1..{len(items)}"]
        print(*lines, sep="\n", file=self.stream)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            print(
                report.longreprtext, report.capstdout, report.capstderr, sep="\n", file=sys.stderr
            )
            self.verdict = "not ok", ""
        elif report.skipped:
            self.verdict = "ok", " # SKIP " + report.longrepr[2].removeprefix("Skipped: ")

    def pytest_runtest_logfinish(self, nodeid):
        word, reason = self.verdict or ("ok", "")
        self.number += 1
        self.verdict = None
        print(f"{word} {self.number} {self.paths[nodeid]}{reason}", file=self.stream)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("file")
    parser.add_argument("--suite", choices=["cpu", "cuda"])
    parser.add_argument("-l", dest="list", action="store_true", help="list the tests")
    parser.add_argument("-p", dest="paths", action="append", help="run the tests under this path")
    options, others = parser.parse_known_args()
    if options.list:
        others.append("--collect-only")
    # Standard output is for TAP alone.
    with open(os.dup(1), "w", buffering=1) as stream, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        status = pytest.main([options.file, "--tb=short", *others], [Tap(options, stream)])
    return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status


if __name__ == "__main__":
    sys.exit(main())
