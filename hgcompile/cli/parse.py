def parse() -> None:
    raise NotImplementedError
