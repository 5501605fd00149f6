"""Find the GPU code in a library, wheel or environment, and check whether it runs on a target."""
