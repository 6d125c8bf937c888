"""The paper's future work. Each extension wraps an encoder, a reasoner or Slot Attention, and changes none of them."""
