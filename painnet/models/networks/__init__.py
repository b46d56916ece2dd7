"""Networks, each an ordinary `nn.Module`."""
