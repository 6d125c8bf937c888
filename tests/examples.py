from srpr.core.loss import Examples


def examples(scenes, encoder, slots):
    """Scenes as a network reads them: the true properties for "gt", or else what `slots` find, or the pixels."""
    if encoder == "gt":
        return Examples.of(scenes, scenes.slots)
    return Examples.of(scenes, slots.objects(scenes.images, by_row=True) if slots else scenes.images)
