export {type ConformanceCase, conformance, scriptedPrompts} from './conformance.js';
export type {ConformancePrompts, ConformanceSubject} from './conformance-trial.js';
export type {ModelReply, ModelRequest} from './model-api.js';
export {type ScriptedModel, type ScriptedModelOptions, startScriptedModel} from './scripted-model.js';
