def capacity() -> None:
    raise NotImplementedError
