{# A Jinja template. Nothing is escaped here, so insert no free text. Domain and source names are plain words. #}
{% set is_generated = "questions" in stages %}
description: >-
  This dataset has {{ question_count | number }} questions for knowledge-based visual question answering in the
  {{ release.domain.name }} domain. Answering a question requires reading a name that is printed in an image, and
  looking up a fact in the knowledge base.
  {% if is_private %}
  NOT FOR PUBLISHING: it contains facts or images that have no free licence.
  {% endif %}
  {% if release.failed_checks %}
  IT FAILS THESE AUDIT CHECKS: {{ release.failed_checks | join(", ") }}.
  {% endif %}
rai:dataCollection: >-
  The dataset was {{ "built" if is_generated else "imported" }} with kvqa-build {{ version }} from these sources:
  {{ sources | map(attribute="title") | unique | join("; ") }}.
rai:dataCollectionType: [Secondary Data analysis, Software Collection]
rai:dataCollectionRawData: >-
  The raw data consists of the statements of those sources about the entities that the questions ask
  about{{ ", and of images of those entities" if image_licences else "" }}.
rai:dataCollectionMissingData: >-
  A fact that is absent from the knowledge base may still be true. The gaps table lists where values are known to be
  missing.
  {% for label, count in release.omitted_counts.items() %}
  This release omits {{ count | number }} {{ label | describe_count_label }}.
  {% endfor %}
  {% if release.withholds_test %}
  The answers of the test split are withheld, and so are the columns that would reveal them.
  {% endif %}
rai:dataPreprocessingProtocol:
  - >-
    {% if is_generated %}
    The sources were merged, the anchors were assigned to splits, and the questions were generated with the
    "{{ stages.questions.settings.recipe }}" recipe.
    {% else %}
    The questions and splits are unchanged from the imported dataset.
    {% endif %}
rai:dataAnnotationProtocol: >-
  {% if is_generated %}
  Each answer was computed by running the program of a question template on the knowledge base.
  {{ paraphrased_count | number }} questions use a paraphrased wording.
  {% else %}
  The annotation protocol is that of the imported dataset.
  {% endif %}
rai:dataAnnotationAnalysis:
  - >-
    The released questions and knowledge base {{ "fail" if release.failed_checks else "pass" }} the kvqa-build audit.
    {% if release.audit.review %}
    Reviewers found {{ release.audit.review.correct.accuracy | percent }} of a sample of
    {{ release.audit.review.correct.count | number }} questions correct, before the rejected questions were removed.
    {% else %}
    No human review of a sample has been recorded.
    {% endif %}
rai:machineAnnotationTools: [kvqa-build {{ version }}]
rai:dataUseCases:
  - The dataset can be used to train and test models that read text in an image and reason over a knowledge base.
  - It can also be used to test the retrieval of the passages that a question needs.
rai:dataBiases:
  - >-
    The sources cover some countries, languages and periods better than others, and the questions inherit that bias.
    The frequencies of the answers do not reflect their frequencies in the real world.
rai:dataLimitations:
  - The answers are only as accurate and as recent as the sources. The audit does not check the sources.
  {% if is_generated %}
  - The questions are generated from templates, so they are less varied than questions that people write.
  {% endif %}
  {% if not image_licences %}
  - The dataset has no images. Each question identifies its subject with an anchor id instead.
  {% endif %}
rai:personalSensitiveInformation:
  - >-
    The knowledge base may name real people, with facts such as their birth dates and citizenship, and the images may
    show people. Neither has been screened for personal information.
