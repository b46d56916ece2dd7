"""Stopping a study at a chosen point."""

from painnet.training.networks import fold_stack


class Crash(BaseException):
    pass


def at_call(patch, owner, name, number, action):
    """Do `action` before the given call of a method. Returns the list of its calls."""
    method, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == number:
            action()
        return method(*arguments)

    patch.setattr(owner, name, counted)
    return calls


def at_step(patch, number, action=None):
    return at_call(patch, fold_stack.FoldStack, "_take_step", number, action)


def crash():
    raise Crash
