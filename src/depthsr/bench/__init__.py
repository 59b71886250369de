"""The experiments of both papers, and today's protocol. `depthsr bench` runs them."""
