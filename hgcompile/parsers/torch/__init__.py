"""The PyTorch parser is one fixed network, which sweeps up over the spans and then down."""
