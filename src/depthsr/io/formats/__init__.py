"""One file per format. `depthsr.io.images` picks among those that hold depth or colour."""
