subdir('emulator')
