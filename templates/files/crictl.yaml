# Written by kk.
runtime-endpoint: {{ json . }}
image-endpoint: {{ json . }}
