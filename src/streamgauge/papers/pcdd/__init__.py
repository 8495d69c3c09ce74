"""The Poker-Hand experiment of the PCDD paper."""
