"""The former name of `StudyTab`."""

from napari_concord.plugin.study.tab import StudyTab

Page = StudyTab
