from qpsvm.cli.command import Status


def check() -> Status:
    raise NotImplementedError
