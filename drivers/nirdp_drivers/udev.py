"""The rule that lets accounts other than root open a spectrometer on Linux."""

OCEAN_VENDOR_IDS = (0x2457, 0x0999)
UDEV_GROUP = "plugdev"
UDEV_RULE_PATH = "/etc/udev/rules.d/70-nirdp.rules"  # uaccess is applied by rule 73, so before it
# := is final: no later rule can take a unit that was plugged in at boot back for root.
UDEV_RULE = "".join(
    f'SUBSYSTEM=="usb", ENV{{DEVTYPE}}=="usb_device", ATTR{{idVendor}}=="{vendor:04x}", '
    f'MODE:="0660", GROUP:="{UDEV_GROUP}", TAG+="uaccess"\n'
    for vendor in OCEAN_VENDOR_IDS
)
