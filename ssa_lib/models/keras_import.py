"""Keras and TensorFlow, or one line that says why they cannot run here."""

from ssa_lib.errors import InputError, one_line

__all__ = ["keras", "tf"]


class NoKeras(InputError, ImportError):
    """TensorFlow is not installed, or does not start on this machine."""


try:
    import keras
    import tensorflow as tf
except ImportError as error:
    raise NoKeras(
        f"Keras networks cannot run here ({one_line(error):.200}): they need "
        "TensorFlow, which has no wheel for Intel Macs, Windows on Arm or Python "
        "after 3.14, so install ssa-lib on another machine or Python, "
        'or choose a model that needs no Keras, such as "lstm" or "cnn-lstm".'
    ) from error
