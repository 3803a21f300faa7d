"""Inspect the result of a command that runs stages."""


def list_executed_stages(build_result):
    return [summary.stage for summary in build_result.stages if summary.ran_because]
