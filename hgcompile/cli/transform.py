def transform() -> None:
    raise NotImplementedError
