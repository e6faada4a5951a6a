"""An exported model: its card, its source library, and the road from spectrum to result."""
