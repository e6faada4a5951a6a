"""A NIRQuest emulated at the USB level, beneath the unmodified seabreeze library."""
