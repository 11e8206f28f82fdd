"""The msengine command: arguments in, one library call, output."""
