export type {ModelReply, ModelRequest} from './model-api.js';
export {type ScriptedModel, type ScriptedModelOptions, startScriptedModel} from './scripted-model.js';
