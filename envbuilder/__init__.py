"""Pick, lock, build and prove a GPU stack. The public interface is the command line and `api`."""

__version__ = "0.2.0"
