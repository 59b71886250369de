"""What the fusion network is shown: planes of the output's size, and a few numbers about the burst."""

DEPTHS = ("solved", "alone", "reference", "close_mean", "near_mean")
DIFFERENCES = ("solved_error", "alone_error", "reference_error", "fine_hint", "broad_hint")
OTHERS = ("scatter", "noise", "close_count", "near_count", "closeness", "luma", "red", "blue")
FORMAT_1_PLANES = (*DEPTHS, *DIFFERENCES, *OTHERS)  # what the weights of depthsr 0.1 take
PLANES = (*FORMAT_1_PLANES, "edge_mean", "edge_count")
DESCRIPTOR_LENGTH = 5
BURST_INPUTS = "planes", "traits"
