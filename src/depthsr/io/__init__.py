"""Files: depth and colour images, cameras, recordings, point clouds and meshes."""
