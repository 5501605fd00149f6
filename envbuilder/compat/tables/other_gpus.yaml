# The GPUs and accelerators of other vendors, which envbuilder does not support. `names` matches whole words in any letter
# case, and is tried only on a name that is not one of NVIDIA's. `reports` matches what the vendor's tools or lspci print.
- vendor: AMD
  pci_vendor: "0x1002"
  names: amd|ati|radeon|instinct|firepro|rocm|vega|navi ?\d*|gfx\d+[a-z]?|mi ?\d{2,3}[ax]?|rx ?\d{3,4}\w*|\d{4} ?(?:xtx?|gre)|w[5-7]\d00
  reports: ROCm System Management|ROCk module|AMD[- ]SMI|AMD (?:Radeon|Instinct)|\[AMD/ATI\]|\bgfx\d{3,4}[a-f]?\b
  source: The PCI ID Repository; the products and targets in ROCm's compatibility matrix
- vendor: Intel
  pci_vendor: "0x8086"
  names: intel|arc|iris|uhd|xe|xpu|gaudi ?\d?|a(?:380|580|750|770)|b5[78]0|(?:flex|max) ?\d{3,4}
  reports: xpu-smi|HL-SMI|Intel\(R\) (?:Arc|Iris|UHD|Data Center GPU)|(?:VGA compatible|Display) controller[^\n]{0,12} Intel
  source: The PCI ID Repository; Intel's product names
- vendor: Apple
  names: apple|macbook|mps|metal|m[1-9] ?(?:pro|max|ultra)?
  reports: Apple M[1-9]\b
  source: Apple's product names
