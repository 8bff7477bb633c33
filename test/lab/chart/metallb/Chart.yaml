apiVersion: v2
name: metallb
description: The lab's stand-in for MetalLB's chart. It runs the real controller and speaker, in L2 mode only.
# lab artifact adds the version of the programs.
