package_install = {'install': false}
if get_option('wheel')
  package_install = {
    'install': true,
    'install_dir': python.get_install_dir() / 'gstfused',
    'install_tag': 'python-runtime',
  }
endif

# Named by hand, since Meson knows the stable ABI only from 1.3.
python_package += shared_module(
  '_native',
  native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  dependencies: native_deps,
  gnu_symbol_visibility: 'hidden',
  kwargs: package_install,
)

python_package += custom_target(
  input: gst_fused_plugin,
  output: 'libgstfused.so',
  command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
  build_by_default: true,
  kwargs: package_install,
)

foreach name : [
  '__init__.py',
  '__main__.py',
  '_batch.py',
  '_configuration.py',
  '_device.py',
  '_frame.py',
  '_native.pyi',
  '_presets.py',
  '_reader.py',
  '_recipe.py',
  '_regions.py',
  '_sources.py',
  '_stats.py',
  '_supervisor.py',
  '_timm.py',
  '_transform.py',
  '_transformers.py',
  'py.typed',
]
  python_package += fs.copyfile(name, kwargs: package_install)
endforeach
