"""ROS's messages and bags, in both of its versions."""
