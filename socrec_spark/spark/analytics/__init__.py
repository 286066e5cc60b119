"""The shape of the social graph, on GraphFrames."""
