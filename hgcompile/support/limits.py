"""Input past these sizes is refused. docs/reference/limits.md gives the reasons."""

# Grammars, trees and sentences.
FILE_BYTES = 50_000_000
ARTIFACT_HEADER_BYTES = 100_000_000
RULE_LENGTH = 1_000
NESTING_DEPTH = 100
EBNF_RULES = 200_000
STRICT_RULES = 2_000_000
TREE_DEPTH = 10_000
NORMAL_FORM_DEPTH = 20_000
SENTENCE_WORDS = 1_000
LEAST_STRENGTH, GREATEST_STRENGTH = 0.0001, 10_000

# Lark grammars.
LARK_TEMPLATE_USES = 1_000
LARK_TERMINAL_PARTS = 100_000
LARK_LOAD_SECONDS, LARK_CHARACTERS_A_FURTHER_SECOND = 5, 10_000
LARK_SPLIT_SECONDS = 5

# Expanding a feature grammar.
FEATURE_DEPTH = 12
FEATURE_CATEGORIES = 20_000
FEATURE_RULES = 200_000
FEATURE_STEPS = 5_000_000
CLASH_RULES = 100_000
LABEL_READINGS = 1_000

# The chart parser, and the listing of a language.
CHART_BYTES = 2_000_000_000
COUNT_DIGITS = 100_000
TREE_NODES = 1_000_000
CYCLE_CATEGORIES = 3_000
LEAST_ENERGY_BYTES = 1_000_000_000
LEAST_ENERGY_STEPS = 10_000_000_000
LISTED_SENTENCES = 1_000_000
LISTED_PHRASE_BYTES = 1_000_000_000

# Settling, and the PyTorch parser. Their sizes count units and slots together.
SETTLING_NETWORK_SIZE = 40_000_000
REPAIRED_CONSTITUENTS = 50_000_000
TORCH_PARSER_SIZE = 100_000_000
# Closing a cycle takes the cube of its size.
TORCH_CYCLE_CATEGORIES = 100

# The recurrent network. Its categories are the normal form's, and its moves are its automaton's.
RECURRENT_CATEGORIES = 1_000
RECURRENT_MOVES = 250_000
RECURRENT_DIM = 1_024
RECURRENT_WEIGHTS = 50_000_000

# States and weights.
WEIGHT_ENTRIES = 200_000_000
# The distributed and the folded W are sums of matrices, which take twice the room to build.
SUMMED_WEIGHT_ENTRIES = 100_000_000
ARRAY_NUMBERS = 200_000_000
DISTRIBUTED_STATE_UNITS = 50_000_000
# A PyTorch or ONNX model has three entries for each unit of an explicit state.
MODEL_STATE_UNITS = 16_666_666
LEAST_FOLDED_DIM, FOLDED_DIM = 16, 2_048
LEAST_HRR_DIM, HRR_DIM = 3, 1 << 22
# This bounds D x (fillers + depth), since a summed circulant makes each vector a few times.
HRR_CODEBOOK_NUMBERS = 1_500_000_000
CIRCULANT_DEPTH = 2_000
VECTOR_FILE_BYTES = 2_000_000_000
CAPACITY_TREE_NODES = 10_000

# Exports.
EXPORTED_PHASES = 400_000_000
# A variable's own header takes the rest of 2^31 bytes.
MAT_VARIABLE_BYTES = 2**31 - 256
NAME_TABLE_BYTES = 2**31
# A model is one protocol buffer.
ONNX_MODEL_BYTES = 2_000_000_000

# Spiking networks.
NEURONS = 200_000
# This bounds the greatest strength over the least, since a weaker violation wakes no neuron.
SPIKING_STRENGTH_RATIO = 50
DETECTOR_INPUT_WEIGHTS = 50_000_000
SPIKING_PARSER_WEIGHTS = 20_000_000

# Tree programs.
PROGRAM_CHARACTERS = 100_000
PROGRAM_NODES = 2_000
# Each level doubles the units, so no deeper tree would fit in a network.
PROGRAM_TREE_DEPTH = 20
PROGRAM_ATOMS = 1_000
PROGRAM_LAYER_UNITS = 5_000_000
PROGRAM_WEIGHTS = 30_000_000
