"""The choices of which stages are fused and which images are stored, and what they cost."""
